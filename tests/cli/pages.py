"""What the tests of the report share."""

import json

HOSTILE = [
    "</script><script>window.hacked = 1</script>",
    "<!--<script>",
    '<img src=x onerror="window.hacked = 1">',
    "'\"`${window.hacked = 1}\\",
    "@DATA@ %s%n &amp;",
    "__proto__",
    "(.*[",
    "日本語 🙂",
]


def page_data(html):
    return json.loads(html.split('type="application/json">')[1].split("</script>")[0])
