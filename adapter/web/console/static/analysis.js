// Outlines the words of the finding that the pointer or the keyboard is on.
for (const finding of document.querySelectorAll("article.finding")) {
  const words = document.querySelectorAll(`.mention[href="#${finding.id}"]`);
  const point = (on) => () => words.forEach((each) => each.classList.toggle("pointed", on));
  for (const name of ["mouseenter", "focusin"]) finding.addEventListener(name, point(true));
  for (const name of ["mouseleave", "focusout"]) finding.addEventListener(name, point(false));
}
