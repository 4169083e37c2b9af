"""The way in: messages -> turns -> facts -> vectors -> one change to the store. And the ways out again."""
