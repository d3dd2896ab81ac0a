# Nothing reaches the main branch except through a pull request.
