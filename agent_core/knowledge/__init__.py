"""Knowledge: the documents that were added or uploaded, and the answers vetted by moderators.

`indexing` keeps a collection up to date. It takes the pages from `folders` or `sites`, and has
`converting` run `formats`, `splitting` and `tidying` on them. `answers` stores vetted answers as
documents. `search` finds passages by `matches` and `ranking`, and `links` says where each is.
`uploads` keeps the files that admins upload, and `states` tells how far a collection has been read.
"""
