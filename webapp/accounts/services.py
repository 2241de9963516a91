from django.core import signing
from django.db import IntegrityError, transaction
from django.urls import reverse

from ml.errors import InputError
from webapp.accounts.models import User, new_token

_setup_signer = signing.Signer(salt="first account")


def needs_first_account() -> bool:
    return not User.objects.filter(is_superuser=True).exists()


def setup_path() -> str:
    """A link that only whoever can read the secret key can make. It dies with its first use."""
    return reverse("setup", args=[_setup_signer.sign(new_token()[:8]).replace(":", ".")])


def is_setup_token(token: str) -> bool:
    try:
        _setup_signer.unsign(token.replace(".", ":"))
    except signing.BadSignature:
        return False
    return needs_first_account()


def create_account(*, name: str, password: str, site_admin: bool = False) -> User:
    """Without a password, the account lives in the browser that made it."""
    try:
        with transaction.atomic():
            return User.objects.create_user(
                name, password=password or None, is_superuser=site_admin
            )
    except IntegrityError:
        raise InputError("That name is taken. Choose another, or sign in.") from None
