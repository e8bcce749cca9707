# Makes a host an SSH machine. It runs over there as root, in the host's folder.

mkdir bin home tmp
cp -a "$SYSTEM_PROGRAMS" system
chmod 755 system
chmod 1777 tmp
chown "$FAR_ID:$FAR_ID" home

for key in host_key accepted_key refused_key; do
  ssh-keygen -q -t ed25519 -N '' -C '' -f $key
done

cat > sshd_config <<END
ListenAddress $ADDRESS
HostKey $PWD/host_key
AuthorizedKeysFile $PWD/accepted_key.pub
AuthenticationMethods publickey
PidFile none
SetEnv PATH=$FAR_PATH
# The key lies under /tmp.
StrictModes no
# A busy machine must not turn logins away.
LoginGraceTime 0
MaxStartups 1000
END

# Newer servers shun an address from which a login has failed.
if sshd -V 2>&1 | grep -Eq 'OpenSSH_(9\.[89]|[1-9][0-9])'; then
  echo 'PerSourcePenalties no' >> sshd_config
fi

cat > passwd <<END
root:*:0:0::/root:/bin/sh
sshd:*:100:65534::/run/sshd:/bin/false
nobody:*:65534:65534::/nonexistent:/bin/false
$FAR_USER:*:$FAR_ID:$FAR_ID::$PWD/home:/bin/bash
END
printf '%s\n' root:x:0: tty:x:5: nogroup:x:65534: "$FAR_USER:x:$FAR_ID:" > group
echo "export PATH=$FAR_PATH" > profile

mount --no-mtab -t tmpfs -o mode=755 run /run
mkdir /run/sshd
for file in passwd group profile; do
  mount --bind $file /etc/$file
done

# Nothing of the user's is here: not the built vx, nor the sandbox, which lies in their /tmp.
mount -t tmpfs -o mode=755 hidden "$PROJECT"
mkdir "tmp/${PWD##*/}"
mount --bind . "tmp/${PWD##*/}"
mount --rbind tmp /tmp

# A mount of its own can be made noexec later.
mount --no-canonicalize --bind "$PWD/home" "$PWD/home"
