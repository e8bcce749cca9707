// The part of the pack that runs in the panel.

import {
  convertToExcalidrawElements,
  Excalidraw,
  exportToBlob,
  getNonDeletedElements,
  hashElementsVersion,
  MainMenu,
} from "@excalidraw/excalidraw";
import "@excalidraw/excalidraw/index.css";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

/** What Excalidraw's own controls cover of the canvas. */
const TOOLBARS = { top: 100, bottom: 60 };

export async function preview({ elements, files }) {
  const appState = { exportBackground: true, viewBackgroundColor: "#ffffff" };
  return exportToBlob({ elements, files, appState, exportPadding: 24, maxWidthOrHeight: 2000 });
}

/** Makes whole elements of a converted diagram. */
export async function elementsOf(skeletons) {
  // Labels are measured here, so their font must be there first. An export is what loads it.
  await preview({ elements: convertToExcalidrawElements(structuredClone(skeletons)), files: {} });
  return convertToExcalidrawElements(skeletons);
}

/** Shows the editor in `container`, and gives the function that takes it away. */
export function mount(container, { elements, files }, onDraw) {
  let version = null;
  let editor = null;
  const { ClearCanvas, SaveAsImage, Help } = MainMenu.DefaultItems;
  const items = [SaveAsImage, ClearCanvas, Help].map((item, key) => createElement(item, { key }));
  const properties = {
    initialData: { elements, files, scrollToContent: true },
    theme: matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light",
    autoFocus: true,
    aiEnabled: false,
    validateEmbeddable: false,
    excalidrawAPI: (api) => {
      editor = api;
    },
    onChange(all, { isLoading }, files) {
      const [before, now] = [version, hashElementsVersion(all)];
      if (isLoading) return;
      version = now;
      if (before === null)
        editor.scrollToContent(all, {
          fitToContent: true,
          viewportZoomFactor: 0.9,
          canvasOffsets: TOOLBARS,
        });
      else if (before !== now) onDraw({ elements: getNonDeletedElements(all), files });
    },
  };
  const root = createRoot(container);
  root.render(createElement(Excalidraw, properties, createElement(MainMenu, null, ...items)));
  return () => root.unmount();
}
