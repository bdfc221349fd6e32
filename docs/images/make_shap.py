"""Redraw the pictures of shap.md by running its code: python docs/images/make_shap.py"""

import re
from pathlib import Path

from matplotlib import pyplot

DOCS, namespace = Path(__file__).parents[1], {}
page = (DOCS / "shap.md").read_text(encoding="utf-8")
for code, picture in re.findall(r"```python\n(.*?)```\n\n(?:!\[.*?\]\((.*?)\))?", page, re.S):
    exec(code, namespace)
    if picture:
        pyplot.savefig(DOCS / picture, dpi=90, bbox_inches="tight")
