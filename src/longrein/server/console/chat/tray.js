// The files that will go with the next message. Each is uploaded to the workspace at once.
import { h, iconButton } from "../dom.js";
import { Uploads } from "../files/upload.js";
import { t } from "../words.js";

export class Tray {
  #ready = h(".ready");
  #uploads = new Uploads((saved) => this.show([...new Set([...this.paths, ...saved])]));
  node = h(".tray", this.#ready, this.#uploads.node);

  constructor(paths, onChange) {
    this.show(paths);
    this.onChange = onChange;
  }

  take(uploads) {
    return this.#uploads.add(uploads.map(withOwnName));
  }

  // Waits for the uploads, and throws if one has failed, since the message would go without its file.
  async settled() {
    await this.#uploads.done;
    if (this.#uploads.failures.size) throw new Error(t("waits-for-upload"));
  }

  show(paths) {
    this.paths = paths;
    const remove = (path) => iconButton("close", t("remove-named", path), () => this.show(paths.filter((each) => each !== path)));
    this.#ready.replaceChildren(...paths.map((path) => h(".chip", path, remove(path))));
    this.onChange?.();
  }
}

// Every pasted screenshot is called image.png.
function withOwnName({ file, path }) {
  const stamp = new Date().toISOString().replace(/\D/g, "");
  return { file, path: path.replace(/^image(?=\.\w+$)/, `pasted-${stamp}`) };
}
