// A key presses the control that names it. A held key would vote on pairs that nobody has read.
document.addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  controls.find((one) => one.getAttribute("aria-keyshortcuts") === event.key.toUpperCase())?.click();
});
