// One page for each field of a form, with its text, which shrinks until it fits.
#let paint(parts) = {
  let kind = ("1": luma, "3": rgb, "4": cmyk).at(str(parts.len()), default: none)
  if kind != none { rgb(kind(..parts.map(each => each * 100%))) }
}
#for field in json(bytes(sys.inputs.model)) {
  let (width, height, border) = (field.width * 1pt, field.height * 1pt, paint(field.border))
  set page(width: width, height: height, margin: 0pt, fill: paint(field.fill))
  set text(font: field.fonts, hyphenate: false, ligatures: false)
  set par(leading: 0.45em)
  if border != none { place(rect(width: width, height: height, stroke: border)) }
  context {
    let sized(size) = text(size: size * 1pt, if field.wraps { field.text } else { field.text.replace("\n", " ") })
    let fits(size) = if field.wraps {
      measure(sized(size), width: width - 4pt).height <= height - 3pt
    } else {
      measure(sized(size)).width <= width - 4pt and size * 1pt <= height
    }
    let size = field.size
    while size > 2 and not fits(size) { size -= 0.5 }
    place(if field.cells > 0 {
      let letters = field.text.clusters().map(each => text(size: size * 1pt, each))
      grid(columns: (width / field.cells,) * field.cells, rows: height, align: center + horizon, ..letters)
    } else {
      let where = (left, center, right).at(field.align, default: left) + if field.wraps { top } else { horizon }
      block(width: width, height: height, inset: (x: 2pt, y: if field.wraps { 2pt } else { 0pt }), align(where, sized(size)))
    })
  }
}
