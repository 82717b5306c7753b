"""Signing in through an OpenID Connect provider. Only `provider` imports Authlib, and only where it is used."""
