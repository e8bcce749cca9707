// A text box that takes images: pasted, dropped or chosen.

/** @import { Attachment } from "../protocol.ts" */
import { request, tabStorage } from "./connection.js";
import { fill, find, h, toast } from "./dom.js";
import { drawImage } from "./items.js";

const MAX_IMAGES = 4;
const MAX_IMAGE_BYTES = 10 << 20;

export class TextBox extends EventTarget {
  #form;
  #images;
  #uploads = Promise.resolve();

  /** @param {HTMLElement} form @param {HTMLElement} dropZone */
  constructor(form, dropZone) {
    super();
    this.#form = form;
    this.#images = tabStorage(`${form.id}-images`, /** @type {Attachment[]} */ ([]));
    this.box = find("textarea", form, HTMLTextAreaElement);
    this.box.addEventListener("paste", (event) => {
      if (!event.clipboardData?.files.length) return;
      event.preventDefault();
      this.#attach(event.clipboardData.files);
    });
    dropZone.addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      form.classList.add("dropping");
    });
    dropZone.addEventListener("dragleave", () => form.classList.remove("dropping"));
    dropZone.addEventListener("drop", (event) => {
      form.classList.remove("dropping");
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#attach(event.dataTransfer.files);
    });
    find(".attach", form).addEventListener("click", () => {
      const chooser = document.createElement("input");
      Object.assign(chooser, { type: "file", accept: "image/*", multiple: true });
      chooser.addEventListener("change", () => chooser.files && this.#attach(chooser.files));
      chooser.click();
    });
    this.images = this.#images.get();
  }

  get images() {
    return this.#images.get();
  }

  set images(images) {
    this.#images.set(images);
    const shown = images.filter(({ type }) => type.startsWith("image/"));
    fill(find(".images", this.#form), shown, (image) => {
      const onclick = () => {
        this.images = this.images.filter(({ path }) => path !== image.path);
      };
      const remove = h("button", { type: "button", ariaLabel: "Remove the image", onclick }, "×");
      return h("span", {}, drawImage(image), remove);
    });
    this.dispatchEvent(new Event("change"));
  }

  get isEmpty() {
    return !this.box.value.trim() && !this.images.length;
  }

  /** Resolves once no image is on its way. */
  uploadsDone() {
    return this.#uploads;
  }

  /** @param {FileList} files */
  #attach(files) {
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
    const image = await (await request("attachments", { method: "POST", body: file })).json();
    this.images = [...this.images.filter(({ path }) => path !== image.path), image];
  }
}
