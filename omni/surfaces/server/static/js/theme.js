// The colours that /theme chose. With a name that the style sheet lacks, such as "terminal", they follow the system.

const THEME = "omni.theme";

export function useTheme(name = localStorage.getItem(THEME) ?? "") {
  localStorage.setItem(THEME, name);
  document.documentElement.dataset.theme = name;
}
