// The first script of every page. It is not a module, so `window.forum` exists before the page's
// own scripts run.

{
  const post = (/** @type {unknown} */ message) => parent.postMessage(message, "*");
  const forum = Object.freeze({
    /** @param {string} text @param {Partial<import("../protocol.ts").Topic>} [about] */
    queuePrompt(text, about) {
      const { tag, selector, text: quoted, target } = about ?? {};
      post({ type: "queue", prompt: text, topic: { tag, selector, text: quoted, target } });
    },
    sendQueuedPrompts: () => post({ type: "send" }),
  });
  Object.assign(window, { forum });

  const { src } = /** @type {HTMLScriptElement} */ (document.currentScript);
  document.currentScript?.remove();
  if (parent !== window && parent === top) import(new URL("main.js", src).href);
}
