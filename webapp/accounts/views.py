from collections.abc import Callable
from typing import Any

from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp.accounts import services
from webapp.accounts.forms import AccountForm, SignInForm
from webapp.accounts.models import User
from webapp.common.forms import errors_on


class SignIn(auth_views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(no_accounts=services.needs_first_account(), **kwargs)


def dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/dead_link.html", status=410)


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not services.is_setup_token(token):
        return dead_link(request)
    form = AccountForm(request.POST or None)
    if form.is_valid():
        with errors_on(form):
            _sign_up(request, form, site_admin=True)
            return redirect("home")
    return render(request, "accounts/setup.html", {"form": form})


def join(
    request: HttpRequest,
    *,
    heading: str,
    form_class: type[AccountForm],
    admit: Callable[[User], str],
) -> HttpResponse:
    """An invitation's page. `admit` lets the user in, and says where to go next."""
    form = form_class(request.POST if request.method == "POST" else None)
    if request.method == "POST" and isinstance(request.user, User):
        return redirect(admit(request.user))
    if form.is_valid():
        with errors_on(form):
            return redirect(admit(_sign_up(request, form)))
    return render(request, "accounts/join.html", {"form": form, "heading": heading})


def _sign_up(request: HttpRequest, form: AccountForm, *, site_admin: bool = False) -> User:
    name, password = form.cleaned_data["username"], form.cleaned_data["password"]
    user = services.create_account(name=name, password=password, site_admin=site_admin)
    login(request, user)
    return user
