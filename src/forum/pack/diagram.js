// The part of the pack that runs in the page's frame.

import mermaid from "mermaid";

let drawn = 0;

/** The diagram as SVG. It throws if the source does not parse. */
export async function draw(source, isDark) {
  mermaid.initialize({
    startOnLoad: false,
    securityLevel: "strict",
    suppressErrorRendering: true,
    theme: isDark ? "dark" : "neutral",
    fontFamily: "Inter, system-ui, sans-serif",
  });
  return (await mermaid.render(`forum-diagram-${drawn++}`, source)).svg;
}

/** The diagram as the skeletons of Excalidraw elements. */
export async function convert(source) {
  const { parseMermaidToExcalidraw } = await import("@excalidraw/mermaid-to-excalidraw");
  return parseMermaidToExcalidraw(source, { themeVariables: { fontSize: "20px" } });
}
