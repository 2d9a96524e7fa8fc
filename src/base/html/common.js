// What every page needs. Text from the data reaches the page only as text nodes, or by drawing it on a canvas.

const byId = id => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const cssValue = name => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** "light" or "dark"; anything else follows the system. */
function setTheme(theme) {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.theme = theme === "light" || theme === "dark" ? theme : system;
}

/** Clears a canvas, and gives it a pixel for each of the screen's. The context counts in CSS pixels. */
function clearedContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

/** The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => power * factor >= least);
}

/** Shows lines of text beside the pointer. Without any, it hides them. */
function showTip(pointer, lines = []) {
  const tip = byId("tip");
  tip.hidden = lines.length === 0;
  if (tip.hidden) return;
  tip.replaceChildren(...lines.map(line => element("div", {}, line)));
  tip.style.left = tip.style.top = "0";
  const { offsetWidth: width, offsetHeight: height } = tip;
  const below = pointer.clientY + 18;
  tip.style.left = `${clamp(pointer.clientX + 12, 0, innerWidth - width - 4)}px`;
  tip.style.top = `${below + height < innerHeight ? below : Math.max(0, pointer.clientY - height - 10)}px`;
}
