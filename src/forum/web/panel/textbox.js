// A text box that takes images: pasted, dropped or chosen.

/** @import { Attachment } from "../protocol.ts" */
import { request } from "./connection.js";
import { fill, find, h, toast } from "./dom.js";
import { drawImage } from "./items.js";

const MAX_IMAGES = 4;
const MAX_IMAGE_BYTES = 10 << 20;

/**
 * Where a box keeps its images.
 * @typedef {object} ImageStore
 * @property {() => Attachment[]} get
 * @property {(image: Attachment, isWanted: boolean) => void} change
 */

export class TextBox {
  #form;
  #store;
  #uploads = Promise.resolve();

  /** @param {HTMLElement} form @param {ImageStore} store */
  constructor(form, store) {
    this.#form = form;
    this.#store = store;
    this.box = find("textarea", form, HTMLTextAreaElement);
    find(".attach", form).addEventListener("click", () => {
      const chooser = document.createElement("input");
      Object.assign(chooser, { type: "file", accept: "image/*", multiple: true });
      chooser.addEventListener("change", () => this.attach([...(chooser.files ?? [])]));
      chooser.click();
    });
  }

  get images() {
    return this.#store.get();
  }

  get isEmpty() {
    return !this.box.value.trim() && !this.images.length;
  }

  showImages() {
    const shown = this.images.filter(({ type }) => type.startsWith("image/"));
    fill(find(".images", this.#form), shown, (image) => {
      const onclick = () => this.#store.change(image, false);
      const remove = h("button", { type: "button", ariaLabel: "Remove the image", onclick }, "×");
      return h("span", {}, drawImage(image), remove);
    });
  }

  /** Resolves once no image is on its way. */
  uploadsDone() {
    return this.#uploads;
  }

  /** @param {File[]} files */
  attach(files) {
    for (const file of files) {
      this.#uploads = this.#uploads.then(() => this.#upload(file)).catch(toast);
    }
  }

  /** @param {File} file */
  async #upload(file) {
    if (this.images.length >= MAX_IMAGES) {
      throw new Error(`A message takes at most ${MAX_IMAGES} images.`);
    }
    if (file.size > MAX_IMAGE_BYTES) {
      throw new Error(`${file.name} is over 10 MiB, the limit for an image.`);
    }
    const response = await request("attachments", { method: "POST", body: file });
    this.#store.change(await response.json(), true);
  }
}
