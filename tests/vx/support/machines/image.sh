# Writes an image to stdout, for `ctr images import`. The arguments are its name, its command, and
# the programs that go in /usr/local/bin, as NAME=PATH. Layers are kept in the current folder.

umask 022
name=$1
command=$2
shift 2

copy_libraries_of() {
  ldd "$@" 2>/dev/null | sed -n 's|^\t[^/]*\(/.*\) (0x.*|\1|p' | sort -u |
    xargs -r cp --dereference --parents -t root
}

fill_base() {
  mkdir -p root/etc root/tmp root/home/soldier
  chmod 1777 root/tmp
  chown 1000:1000 root/home/soldier
  printf '%s\n' root:x:0:0::/:/bin/sh soldier:x:1000:1000::/home/soldier:/bin/bash > root/etc/passwd
  printf '%s\n' root:x:0: soldier:x:1000: > root/etc/group
  cp --dereference -t root/usr/bin $base_programs
  ln -s dash root/usr/bin/sh
  ln -s git root/usr/bin/git-receive-pack
  ln -s git root/usr/bin/git-upload-pack
  for folder in "$git_core" "$(realpath "$git_core/../../share/git-core/templates")"; do
    mkdir -p "root$folder"
    cp -aT "$folder" "root$folder"
  done
  # The many hard links are all git itself.
  copy_libraries_of $base_programs $(find "$git_core" -type f -links -9)
  # A copy of vx needs this one, as any Rust program does.
  cp --dereference --parents -t root "$(realpath "$(dirname "$(cc -print-file-name=libgcc_s.so.1)")")/libgcc_s.so.1"
}

fill_with_program() {
  # Claude Code's program carries its script in a part that `strip` would drop.
  if [ "$1" = vx ]; then
    strip -o root/usr/local/bin/vx "$2"
    chmod 755 root/usr/local/bin/vx
  else
    install "$2" "root/usr/local/bin/$1"
  fi
  copy_libraries_of "$2"
}

# Takes a layer's name, a stamp of its sources, and the command that fills it.
add_layer() {
  layer=$1
  stamp=$(echo "$RECIPE $2" | sha256sum)
  shift 2
  if [ "$(cat "$layer.stamp" 2>/dev/null)" != "$stamp" ]; then
    rm -rf root "$layer.stamp"
    mkdir -p root/usr/local/bin
    for folder in bin lib lib64; do
      mkdir root/usr/$folder
      ln -s usr/$folder root/$folder
    done
    "$@" >&2
    tar -C root --numeric-owner -cf "$layer.tar" .
    openssl sha256 -r "$layer.tar" | cut -d ' ' -f 1 > "$layer.digest"
    rm -rf root
    echo "$stamp" > "$layer.stamp"
  fi
  files="$files $layer.tar"
  layers="$layers${layers:+,}\"$layer.tar\""
  digests="$digests${digests:+,}\"sha256:$(cat "$layer.digest")\""
}

stamp_of() {
  stat --dereference --format '%n %s %y' "$@"
}

git_core=$("$GIT" --exec-path)
base_programs="$GIT $(dpkg-query --listfiles coreutils | grep -E '^(/usr)?/bin/.')"
for program in bash dash find grep sed socat xargs; do
  base_programs="$base_programs $(command -v $program)"
done

add_layer base "$(stamp_of $base_programs /etc/ld.so.cache)" fill_base
for program; do
  add_layer "${program%%=*}" "$(stamp_of "${program#*=}" /etc/ld.so.cache)" \
    fill_with_program "${program%%=*}" "${program#*=}"
done

cat > config.json <<END
{
  "os": "linux",
  "architecture": "$(dpkg --print-architecture)",
  "config": { "Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Cmd": $command },
  "rootfs": { "type": "layers", "diff_ids": [$digests] }
}
END
echo "[{ \"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [$layers] }]" > manifest.json
tar -cf - manifest.json config.json $files
