"""The immutable results that the engines return.

Stored pickles name these modules, their classes and their fields. Do not move or rename one without
adding a step to `migrations`.
"""
