"""The header's way in and out of a hosted dashboard."""

import panel as pn

from app import access
from app.views.parts import html
from app.visitor import Visitor

STYLE = "font-weight:500;text-decoration:none;white-space:nowrap"
# The visitor comes back to the view that they left.
RETURN = "this.search = new URLSearchParams({next: location.pathname + location.search})"


def account_control(visitor: Visitor) -> pn.pane.HTML | None:
    """Log in, log out or a read-only mark; nothing on one's own computer."""
    if access.users is None:
        return None
    if not access.users:
        markup = '<span class="badge">Read-only</span>'
    elif visitor.may_change:
        markup = f'<a href="logout" style="{STYLE}">Log out</a>'
    else:
        markup = f'<a href="login" onclick="{RETURN}" style="{STYLE}">Log in</a>'
    return html(markup, sizing_mode=None, align="center")
