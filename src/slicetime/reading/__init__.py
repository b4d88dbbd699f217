"""From bytes to records. `reader` drives these steps, in this order:

source       opens, decompresses and decodes an input
chunks       cuts it at the ends of lines
parser       makes a table of one chunk's records, with
  escapes      colour and JSON escapes taken out,
  plain_lines  cutting the usual lines at fixed places, and
  odd_lines    searching the rest with patterns
events       reads the text after a record's time: the event's name, and
  fields       its key=value pairs

`table` takes the place of them all for events that are in a polars frame already.
"""
