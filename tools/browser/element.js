// Runs on a node, in a world of its own that the page cannot alter. Returns {problem} if the step cannot be taken.
function (step, arg) {
  if (!this.isConnected) return {gone: true};
  const el = this instanceof Element ? this : this.parentElement ?? this.getRootNode().host;
  if (step !== "scroll" && el.closest(":disabled:not(fieldset), [aria-disabled=true]")) return {problem: "is disabled; wait until the page enables it"};
  const changed = (target) => {
    for (const type of ["input", "change"]) target.dispatchEvent(new Event(type, {bubbles: true}));
    return {done: true};
  };
  const choose = (select, values) => {
    const options = [...select.options].filter((o) => !o.matches(":disabled"));
    const chosen = values.map((v) => options.find((o) => o === v || o.value === v) ?? options.find((o) => o.label.trim() === v));
    if (chosen.includes(undefined)) return {problem: "has no such option; choose among " + JSON.stringify(options.map((o) => o.label))};
    if (!select.multiple && chosen.length !== 1) return {problem: "takes exactly one option"};
    for (const o of select.options) o.selected = chosen.includes(o);
    return changed(select);
  };

  switch (step) {
    case "click": {
      if (el instanceof HTMLOptionElement && el.closest("select")) return choose(el.closest("select"), [el]);
      el.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
      const range = document.createRange();
      range.selectNode(this);
      // A styled checkbox often hides behind its label.
      const boxes = [this === el ? el : range, ...el.labels ?? []].flatMap((e) => [...e.getClientRects()]).filter((b) => b.width > 0 && b.height > 0);
      let problem = "is not visible; open whatever holds it first";
      for (const box of boxes) {
        const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
        const y = (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2;
        const hit = el.getRootNode().elementFromPoint(x, y);
        if (!hit) continue;
        if (el.contains(hit) || hit.contains(el) || hit.closest("label")?.control === el) return {x, y};
        problem = `is covered by a <${hit.localName}> that says ${JSON.stringify(hit.textContent.trim().slice(0, 80))}; dismiss that first`;
      }
      return {problem};
    }
    case "focus":
      el.focus();
      return el.getRootNode().activeElement === el ? {} : {problem: "cannot take the focus; give a control's ref, or none"};
    case "type": {
      const input = el instanceof HTMLInputElement;
      if (el.readOnly) return {problem: "is read-only"};
      if (input && /^(date|time|datetime-local|month|week|color|range)$/.test(el.type)) {
        el.value = arg;
        return el.value === arg.toLowerCase() || el.value === arg ? changed(el) : {problem: `is a ${el.type} field, and takes HTML's own format, such as 2030-01-31 or 13:45`};
      }
      const field = el instanceof HTMLTextAreaElement || input && /^(text|search|email|url|tel|password|number)$/.test(el.type);
      if (!field && !el.isContentEditable) return {problem: "is not a text field; use click or select for it"};
      el.focus();
      if (!field) getSelection().selectAllChildren(el);
      else if (el.getRootNode().activeElement === el) el.select();
      else return {problem: "cannot take the focus; open whatever holds it first"};
      return {};
    }
    case "select":
      return el instanceof HTMLSelectElement ? choose(el, arg) : {problem: "is not a <select>; click it, and then click the option"};
    case "scroll": {
      if (!arg) {
        el.scrollIntoView({block: "center", behavior: "instant"});
        return {};
      }
      const scrolls = (e) => /auto|scroll/.test(getComputedStyle(e).overflow) && (arg.top ? e.scrollHeight > e.clientHeight : e.scrollWidth > e.clientWidth);
      let box = el;
      while (box && !scrolls(box)) box = box.parentElement;
      (box && box !== document.body && box !== document.documentElement ? box : window).scrollBy({...arg, behavior: "instant"});
      return {};
    }
  }
}
