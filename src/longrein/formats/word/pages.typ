// Sets the pages that `page_model.py` describes. All text comes as JSON strings, and so is never markup.
#let model = json(bytes(sys.inputs.model))
#let pt(length) = length * 1pt
#let paint(code) = if code != "" { rgb(code) }
#let line(border) = if border != none { pt(border.width) + rgb(border.colour) }

#let letters(span, body) = {
  set text(size: pt(span.size), fill: rgb(span.colour), font: span.fonts)
  set text(weight: if span.bold { "bold" } else { "regular" }, style: if span.italic { "italic" } else { "normal" })
  show regex("[\p{Han}，。、；：（）]+"): set text(stroke: pt(span.size * 0.022) + rgb(span.colour)) if span.thicken
  if span.underline { body = underline(body, offset: 0.15em, evade: false) }
  if span.strike { body = strike(body) }
  if span.script == "superscript" { body = super(body) }
  if span.script == "subscript" { body = sub(body) }
  if span.fill != "" { body = highlight(body, fill: rgb(span.fill), top-edge: 0.9em, bottom-edge: -0.25em) }
  if span.link != "" { link(span.link, body) } else { body }
}

#let picture(span) = {
  let drawn = image(span.file, width: pt(span.width), height: pt(span.height), fit: "stretch")
  if span.x == none { return box(drawn) }
  box(context {
    let at = here().position()
    let down = if span.from_page { pt(span.y) - at.y } else { pt(span.y) - 1em.to-absolute() }
    place(top + left, dx: pt(span.x) - at.x, dy: down, drawn)
  })
}

#let blocks(items) = for item in items {
  if item.kind == "break" {
    pagebreak(weak: true)
  } else if item.kind == "table" {
    let cell(each) = table.cell(
      colspan: each.across, rowspan: each.down, fill: paint(each.fill), breakable: each.is_long,
      align: (top: top, center: horizon, bottom: bottom).at(each.anchor),
      stroke: each.borders.pairs().map(((side, border)) => (side, line(border))).to-dict(),
      blocks(each.blocks),
    )
    set align(if item.is_centred { center } else { left })
    block(above: 4pt, below: 0pt, table(
      columns: item.widths.map(pt), inset: (x: 5pt, y: 3pt),
      ..if item.head.len() > 0 { (table.header(..item.head.map(cell)),) }, ..item.cells.map(cell),
    ))
  } else {
    let body = for span in item.spans {
      if span.kind == "text" { letters(span, span.text) }
      if span.kind == "PAGE" { letters(span, context counter(page).display()) }
      if span.kind == "NUMPAGES" { letters(span, context counter(page).final().first()) }
      if span.kind == "label" { box(width: if span.width > 0 { pt(span.width) } else { auto }, letters(span, span.text)) }
      if span.kind == "tab" { h(if span.fills { 1fr } else { 2em }) }
      if span.kind == "picture" { picture(span) }
      if span.kind == "note" { footnote(span.text) }
    }
    set text(size: pt(item.size), top-edge: pt(item.height * 0.76), bottom-edge: pt(-item.height * 0.24))
    set align((left: left, center: center, right: right).at(item.align, default: left))
    let sides = item.borders.pairs().map(((side, border)) => (side, line(border))).to-dict()
    let room = if item.fill != "" { 5pt } else { sides.keys().map(side => (side, if side == "left" { 8pt } else { 2pt })).to-dict() }
    let hang = calc.max(0, -item.first)
    block(above: pt(item.before), below: pt(item.after), sticky: item.keeps, width: 100%, inset: (left: pt(item.left - hang), right: pt(item.right)), {
      if item.level > 0 { place(hide(heading(level: item.level, item.title))) }
      block(width: 100%, fill: paint(item.fill), stroke: sides, inset: room, par(
        leading: 0pt, justify: item.align == "both", hanging-indent: pt(hang),
        first-line-indent: (amount: pt(calc.max(0, item.first)), all: true),
        if body == none { "\u{a0}" } else { body },
      ))
    })
  }
}

#let margin(kind) = context blocks(model.margins.at(kind).at(if here().page() == 1 { 0 } else { 1 }))
#set document(title: model.title)
#set text(lang: model.language, font: model.fonts, hyphenate: false, overhang: false, ligatures: false)
#set text(cjk-latin-spacing: auto)
#show heading: set text(size: 1pt)
#context {
  let sheet = model.page
  let room(kind) = calc.max(..model.margins.at(kind).map(each => {
    measure(blocks(each), width: pt(sheet.width - sheet.left - sheet.right)).height
  })) + pt(sheet.at(kind) + 6)
  let (above, below) = (calc.max(pt(sheet.top), room("header")), calc.max(pt(sheet.bottom), room("footer")))
  set page(
    width: pt(sheet.width), height: pt(sheet.height),
    margin: (left: pt(sheet.left), right: pt(sheet.right), top: above, bottom: below),
    header: align(top, pad(top: pt(sheet.header), margin("header"))), header-ascent: 0pt,
    footer: align(bottom, pad(bottom: pt(sheet.footer), margin("footer"))), footer-descent: 0pt,
  )
  blocks(model.body)
}
