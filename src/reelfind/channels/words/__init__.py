"""The channels that hold words: `subtitles`, `speech` and `writing`. They share one layout of columns."""
