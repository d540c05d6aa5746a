"""Fails unless pytest's JUnit report holds browser tests, none of them skipped."""

import sys
from xml.etree import ElementTree

# A module skipped as a whole has its path in `name`, and an empty `classname`.
cases = {
    f"{case.get('classname')}.{case.get('name')}".lstrip("."): case.find("skipped")
    for case in ElementTree.parse(sys.argv[1]).iter("testcase")
}
browser = {name: skip for name, skip in cases.items() if name.startswith("tests.browser")}
if not browser:
    sys.exit("No browser test ran.")
if skipped := [f"{name}: {s.get('message')}" for name, s in browser.items() if s is not None]:
    sys.exit("\n".join(["Browser tests must not be skipped:", *skipped]))
