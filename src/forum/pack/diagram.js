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

/** The converter leaves out an arrow from a box to itself. */
async function loopsOf(source, elements) {
  const { db } = await mermaid.mermaidAPI.getDiagramFromText(source);
  const loops = (db.getEdges?.() ?? []).filter(({ start, end }) => start && start === end);
  return loops.flatMap(({ start: id, text }) => {
    const box = elements.find((it) => it.id === id);
    if (!box || elements.some((it) => it.start?.id === id && it.end?.id === id)) return [];
    const [side, half] = [box.width / 4, 50];
    const points = [
      [0, 0],
      [0, -half],
      [2 * side, -half],
      [2 * side, 0],
    ];
    const label = text ? { label: { text, fontSize: 20 } } : {};
    return {
      type: "arrow",
      x: box.x + side,
      y: box.y,
      points,
      start: { id },
      end: { id },
      roundness: { type: 2 },
      ...label,
    };
  });
}

/** The diagram as the skeletons of Excalidraw elements. */
export async function convert(source) {
  const { parseMermaidToExcalidraw } = await import("@excalidraw/mermaid-to-excalidraw");
  const { elements, files } = await parseMermaidToExcalidraw(source, {
    themeVariables: { fontSize: "20px" },
  });
  elements.push(...(await loopsOf(source, elements)));
  for (const holder of elements.map((it) => it.label ?? it).filter(({ text }) => text)) {
    holder.text = holder.text.replace(/<br\s*\/?>/gi, "\n");
  }
  return { elements, files };
}
