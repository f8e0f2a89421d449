// A document's pages as pictures. Each is drawn when it comes near the view.
import { blobAt, get, pathOf, post } from "../api.js";
import { h } from "../dom.js";
import { spoken, t } from "../words.js";

const percent = (share) => `${100 * share}%`;

// With `cited`, it opens on the page that has those `words`, and marks them.
export async function pagesOf(path, cited = null) {
  const { sizes, notes } = await get(`layouts/${pathOf(path)}`);
  const pages = sizes.map(([width, height], at) => h(".sheet-of-paper", { "data-page": at + 1, style: { aspectRatio: width / height } }));
  const node = h(".pages", notes.map((note) => h("p.note", spoken(note))), pages);
  const nearing = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      nearing.unobserve(target);
      draw(path, target);
    }
  });
  const { page, boxes } = cited ? await post(`marks/${pathOf(path)}`, cited) : { page: 1, boxes: [] };
  const marks = boxes.map((box) => box.map(percent)).map(([left, top, width, height]) => h("i.marked", { style: { left, top, width, height } }));
  pages[page - 1]?.append(...marks);
  requestAnimationFrame(() => {
    if (cited) (marks[0] ?? pages[page - 1]).scrollIntoView({ block: marks.length ? "center" : "start" });
    for (const each of pages) nearing.observe(each);
  });
  return node;
}

async function draw(path, paper) {
  try {
    const src = URL.createObjectURL(await blobAt(`pages/${pathOf(path)}?page=${paper.dataset.page}`));
    paper.prepend(h("img", { src, alt: `${path} · ${t("name.page", paper.dataset.page)}`, onload: () => URL.revokeObjectURL(src) }));
  } catch ({ message }) {
    paper.replaceWith(h("p.note.error", message));
  }
}
