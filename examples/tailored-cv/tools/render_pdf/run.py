"""Prints headings, lists, bold text and paragraphs of Markdown as a PDF."""
import json
import re
import sys
from html import escape
from pathlib import Path

from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

source = Path(json.load(sys.stdin)["path"])
if not source.resolve().is_relative_to(Path("output").resolve()):
    sys.exit("the path must be inside output/")
markdown = source.read_text()
if missing := sorted({c for c in markdown if not c.encode("cp1252", "ignore")}):
    sys.exit(f"the font has no {' '.join(missing)}; register one that does in tools/render_pdf/run.py")

styles, story = getSampleStyleSheet(), []
for line in filter(str.strip, markdown.splitlines()):
    mark, _, rest = line.strip().partition(" ")
    style = {"#": "Title", "##": "Heading2", "-": "Bullet"}.get(mark)
    text = re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", escape(rest if style else line))
    story.append(Paragraph(text, styles[style or "BodyText"], bulletText="•" if mark == "-" else None))

target = source.with_suffix(".pdf")
SimpleDocTemplate(str(target), pagesize=A4).build(story)
json.dump({"path": target.as_posix()}, sys.stdout)
