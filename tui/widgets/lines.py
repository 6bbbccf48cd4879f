"""What the widgets that draw line by line share."""

from rich.style import Style
from textual.geometry import Region
from textual.scroll_view import ScrollView
from textual.strip import Strip


class LineView(ScrollView, can_focus=True):
    """Looks up its styles and width once a frame: for each line, that was most of the frame's cost."""

    looks: dict[str, Style]
    """Each component class `name--look` by its look, and the widget's own style as `plain`."""
    line_width = 0

    def render_lines(self, crop: Region) -> list[Strip]:
        self.looks = {
            name.partition("--")[2]: self.get_component_rich_style(name) for name in self.COMPONENT_CLASSES
        }
        self.looks["plain"] = self.rich_style
        self.line_width = self.scrollable_content_region.width
        return super().render_lines(crop)
