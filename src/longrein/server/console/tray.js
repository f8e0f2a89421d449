// The files that will go with the next message. Each is uploaded to the workspace at once.
import { h, iconButton } from "./dom.js";
import { upload } from "./upload.js";
import { t } from "./words.js";

export class Tray {
  #ready = h(".ready");
  node = h(".tray", this.#ready);
  uploaded = Promise.resolve();

  constructor(paths, onChange) {
    this.show(paths);
    this.onChange = onChange;
  }

  take(files) {
    const add = async () => {
      const saved = await upload(files.map(named), this.node);
      this.show([...new Set([...this.paths, ...saved])]);
    };
    this.uploaded = this.uploaded.then(add);
    return this.uploaded;
  }

  show(paths) {
    this.paths = paths;
    const remove = (path) => iconButton("close", t("remove-named", path), () => this.show(paths.filter((each) => each !== path)));
    this.#ready.replaceChildren(...paths.map((path) => h("span.chip", path, remove(path))));
    this.onChange?.();
  }
}

// Every pasted screenshot is called image.png.
function named(file) {
  if (!/^image\.\w+$/.test(file.name)) return file;
  const stamp = new Date().toISOString().replace(/\D/g, "");
  return new File([file], file.name.replace("image", `pasted-${stamp}`), { type: file.type });
}
