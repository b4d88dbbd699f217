"""From bytes to records. `reader` drives these steps, in this order:

source       opens, decompresses and decodes an input
chunks       cuts it at the ends of lines
parser       makes a table of one chunk's records, with
  escapes      colour and JSON escapes taken out,
  plain_lines  cutting each usual line where others of its layout are cut, and
  odd_lines    searching the rest for records and `settings`
events       reads the text after a record's time: the event's name, and
  fields       its key=value pairs

`layouts` groups lines that differ only in their digits, `memo` remembers what was read from each
group's example, and `ranges` takes the numbers from the bytes.

`table` takes the place of them all for events that are in a polars frame already.
"""
