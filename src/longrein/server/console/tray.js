// The files that will go with the next message. Each is uploaded to the workspace at once.
import { h, iconButton } from "./dom.js";
import { upload } from "./files.js";
import { t } from "./words.js";

export class Tray {
  paths = [];
  node = h(".tray");

  async take(files) {
    this.add(await upload(files.map(named)));
  }

  add(paths) {
    this.#show([...new Set([...this.paths, ...paths])]);
  }

  clear() {
    this.#show([]);
  }

  #show(paths) {
    this.paths = paths;
    const remove = (path) => iconButton("close", t("detach", path), () => this.#show(paths.filter((each) => each !== path)));
    this.node.replaceChildren(...paths.map((path) => h("span.chip", path, remove(path))));
  }
}

// Every pasted screenshot is called image.png.
function named(file) {
  if (!/^image\.\w+$/.test(file.name)) return file;
  const stamp = new Date().toISOString().replace(/\D/g, "");
  return new File([file], file.name.replace("image", `pasted-${stamp}`), { type: file.type });
}
