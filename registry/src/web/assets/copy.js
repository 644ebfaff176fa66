// @ts-check
// Shows each snippet's button, where the browser lets a page write to the clipboard.
for (const snippet of document.querySelectorAll(".snippet")) {
  const [code, button] = [snippet.querySelector("code"), snippet.querySelector("button")];
  if (!code || !button || !navigator.clipboard) continue;
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(code.innerText);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
