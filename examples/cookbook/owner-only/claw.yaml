# Anyone in a chat may ask questions, but only the owner may have things done.
