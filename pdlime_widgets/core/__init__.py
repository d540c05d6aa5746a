"""What every other package needs: errors, notices, limits, progress, workers and formatting.

`options` checks the arguments that users pass, which every layer has to do. Nothing here imports
any other part of the project.
"""
