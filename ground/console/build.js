// Writes the files that the station serves. The same sources give the same bytes.
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const OUT = "../skycount_ground/operations/console/static";

const { outputFiles } = await build({
  entryPoints: { console: "src/main.tsx", style: "src/styles/index.css" },
  outdir: OUT,
  bundle: true,
  minify: true,
  write: false,
  format: "esm",
  target: ["chrome110", "firefox115", "safari16"],
  loader: { ".png": "dataurl", ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  banner: { js: "/* Includes the work of others: see licences.txt */" },
});

for (const name of readdirSync(OUT)) rmSync(`${OUT}/${name}`);
for (const { path, contents } of outputFiles) writeFileSync(path, contents);
copyFileSync("src/icon.svg", `${OUT}/icon.svg`);
copyFileSync("src/reference.html", `${OUT}/reference.html`);
for (const name of ["rapidoc-min.js", "rapidoc-min.js.LICENSE.txt"]) {
  copyFileSync(`node_modules/rapidoc/dist/${name}`, `${OUT}/${name}`);
}

// So that after an upgrade no browser uses the files that it has cached.
const stamp = createHash("sha256")
  .update(Buffer.concat(outputFiles.map((file) => file.contents)))
  .digest("hex")
  .slice(0, 8);
writeFileSync(`${OUT}/index.html`, readFileSync("src/index.html", "utf8").replace(/\.(css|js)"/g, `.$1?v=${stamp}"`));

const bundled = Object.entries(JSON.parse(readFileSync("package.json", "utf8")).dependencies);
function licence([name, version]) {
  const file = readdirSync(`node_modules/${name}`).find((file) => file.startsWith("LICENSE"));
  return `${name} ${version}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
}
writeFileSync(
  `${OUT}/licences.txt`,
  bundled
    .map(licence)
    .join(`\n${"-".repeat(80)}\n`)
    .replaceAll("\r", ""),
);
