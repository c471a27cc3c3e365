// The switch between light and dark. A classic script, so the saved theme is set before the first paint.
{
  const KEY = "headrace.theme";
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);

  if (localStorage.getItem(KEY)) root.dataset.theme = localStorage.getItem(KEY);

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const showState = () => button.setAttribute("aria-pressed", isDark());
    button.addEventListener("click", () => {
      const dark = !isDark();
      root.dataset.theme = dark ? "dark" : "light";
      // Switching back to what the system has means following the system again.
      if (dark === systemIsDark.matches) localStorage.removeItem(KEY);
      else localStorage.setItem(KEY, root.dataset.theme);
      showState();
    });
    systemIsDark.addEventListener("change", () => {
      if (!localStorage.getItem(KEY)) delete root.dataset.theme;
      showState();
    });
    showState();
  });
}
