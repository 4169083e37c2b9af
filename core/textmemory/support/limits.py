"""The stated limits. Input past one of them is refused before any work is done."""

TEXT_CHARS = 1_000_000
NAME_CHARS = 1_000  # ids, collections, sessions, speakers and categories
METADATA_SIZE = 4_000_000  # characters of keys and strings, plus one for every value
NESTING = 32  # of metadata and of filters
FILTER_TESTS = 500
FILTER_VALUES = 100_000  # in one `$in` or `$nin`
DIMENSIONS = 16_000
TOOL_RESULT_CHARS = 2_000  # a longer result is stored without its middle
