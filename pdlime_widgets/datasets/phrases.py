"""The sentences and API calls from which the synthetic reviews and traces are put together."""

Opinion = tuple[str, list[str], list[str]]
"""A sentence with a blank, and the good and the bad words that fit it."""

REVIEWS: dict[str, tuple[list[Opinion], list[str], str]] = {
    "en": (
        [
            ("The soup was {}.", ["delicious", "superb", "tasty"], ["bland", "cold", "awful"]),
            ("Our waiter was {}.", ["friendly", "attentive"], ["rude", "careless"]),
            ("The room felt {}.", ["cosy", "bright", "calm"], ["cramped", "noisy", "dirty"]),
            ("Prices are {}.", ["fair", "modest"], ["steep", "absurd"]),
            ("The bread tasted {}.", ["fresh", "wonderful"], ["stale", "burnt"]),
            ("Service was {} all evening.", ["quick", "smooth"], ["slow", "chaotic"]),
        ],
        [
            "We came on a Friday.",
            "It is near the station.",
            "I booked a table for four.",
            "We sat by the window.",
            "The menu changes every month.",
        ],
        " ",
    ),
    "ja": (
        [
            ("スープは{}でした。", ["絶品", "最高", "美味"], ["最悪", "薄味", "生煮え"]),
            ("店員は{}でした。", ["親切", "丁寧"], ["失礼", "無愛想"]),
            ("店内は{}でした。", ["清潔", "快適", "静か"], ["不潔", "窮屈", "不快"]),
            ("値段は{}です。", ["手頃", "格安"], ["割高", "法外"]),
            ("刺身は{}でした。", ["新鮮", "見事"], ["残念", "貧弱"]),
            ("会計は{}でした。", ["迅速", "スムーズ"], ["面倒", "不正確"]),
        ],
        [
            "金曜日に行きました。",
            "駅の近くにあります。",
            "四人で予約しました。",
            "窓際の席に座りました。",
            "メニューは毎月変わります。",
        ],
        "",
    ),
}
"""For each language: the opinions, some neutral remarks, and what separates two sentences."""

NEUTRAL_CALLS = [
    "CloseHandle",
    "CreateFileW",
    "FindFirstFileW",
    "GetFileAttributesW",
    "GetFileSize",
    "GetModuleHandleW",
    "GetProcAddress",
    "GetSystemInfo",
    "GetSystemTimeAsFileTime",
    "GetTempPathW",
    "HeapAlloc",
    "HeapFree",
    "LoadLibraryW",
    "ReadFile",
    "RegCloseKey",
    "RegOpenKeyExW",
    "RegQueryValueExW",
    "SetErrorMode",
    "SetFilePointer",
    "Sleep",
    "VirtualFree",
    "WriteFile",
]
"""Calls that are equally common in both classes."""

TELLING_CALLS = {
    "benign": ["CreateWindowExW", "DrawTextW", "LoadStringW", "ShowWindow"],
    "malware": ["CreateRemoteThread", "RegSetValueExW", "VirtualAllocEx", "WriteProcessMemory"],
}
"""For each class, the calls that are more common in its traces than in the other's."""
