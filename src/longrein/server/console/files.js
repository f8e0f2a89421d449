import { filePath, get, send } from "./api.js";
import { button, count, h, panel, toast } from "./dom.js";
import { language, t } from "./words.js";

const MOST_BYTES = 100_000_000;

export async function showFiles() {
  const list = h(".files");
  const fill = async () => {
    const { files, truncated } = await get("files");
    const row = ({ path, size, modified_at }) => {
      const facts = `${count(Math.ceil(size / 1000))} KB · ${new Date(modified_at * 1000).toLocaleDateString(language)}`;
      return h("", button(".link", path, () => download(path)), h("small", facts));
    };
    list.replaceChildren(...files.map(row), truncated ? t("moreFiles") : files.length ? "" : t("noFiles"));
  };
  await fill();
  const picker = filePicker(fill);
  panel(t("files"), picker, button("", t("upload"), () => picker.click()), list);
}

export function filePicker(then) {
  const onchange = async ({ target }) => {
    const chosen = [...target.files];
    target.value = "";
    await then(await upload(chosen));
  };
  return h("input", { type: "file", multiple: true, hidden: true, onchange });
}

// Gives the names of those that were saved.
export async function upload(files) {
  const saved = [];
  for (const file of files) {
    const put = async (query) => saved.push((await (await send("PUT", filePath(file.name) + query, file)).json()).path);
    try {
      if (file.size > MOST_BYTES) throw new Error(t("tooLarge", file.name));
      await put("").catch((error) => {
        if (error.status !== 409) throw error;
        return confirm(t("replace", file.name)) && put("?overwrite=true");
      });
    } catch (error) {
      toast(error.message);
    }
  }
  if (saved.length) toast(t("uploaded", saved.join(", ")));
  return saved;
}

export async function download(path) {
  const href = URL.createObjectURL(await (await send("GET", filePath(path))).blob());
  h("a", { href, download: path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
