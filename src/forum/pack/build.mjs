// Bundles the pack into dist/. `vx forum setup` runs this after `npm ci`.

import { cp, readFile } from "node:fs/promises";
import { build } from "esbuild";

/** Excalidraw names a public CDN as the second source of each font. Here that is the pack again. */
const noCdn = {
  name: "no-cdn",
  setup({ onLoad }) {
    onLoad({ filter: /@excalidraw[\\/]excalidraw[\\/].*\.js$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const local = '"ASSETS_FALLBACK_URL",window.EXCALIDRAW_ASSET_PATH??';
      return { contents: source.replace('"ASSETS_FALLBACK_URL",', local) };
    });
  },
};

await build({
  entryPoints: ["diagram.js", "whiteboard.js"],
  outdir: "dist",
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  conditions: ["production"],
  define: { "process.env.NODE_ENV": '"production"' },
  loader: { ".woff2": "file" },
  plugins: [noCdn],
  logLevel: "error",
});
await cp("node_modules/@excalidraw/excalidraw/dist/prod/fonts", "dist/fonts", { recursive: true });
