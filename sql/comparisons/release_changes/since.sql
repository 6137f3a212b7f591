-- A release's figures rest on its first week, and on the seventh day of those who joined in it.
SELECT {{ since }} - 13
