// Keeps the queue live. Every page also works without it.

/** How long the buttons rest after the queue has shifted, so that no click lands on another request. */
const REST_MS = 700;

/** @param {HTMLElement} queue @returns {Promise<void>} */
async function refresh(queue) {
  const response = await fetch(".");
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("queue");
  if (!response.ok || !fresh) throw new Error(`HTTP ${response.status}`);
  const ids = new Set([...fresh.children].map((item) => item.id));
  for (const item of [...queue.children].filter((shown) => !ids.has(shown.id))) {
    item.remove();
    if (item.matches("article")) rest(queue);
  }
  for (const item of [...fresh.children]) {
    const left = document.getElementById(item.id)?.querySelector(".left");
    if (left) left.textContent = item.querySelector(".left")?.textContent ?? "";
    else if (!document.getElementById(item.id)) queue.append(item);
  }
  const waiting = queue.querySelectorAll("article").length;
  document.title = `${waiting ? `(${waiting}) ` : ""}Queue · claw`;
}

/** @param {HTMLElement} queue @returns {void} */
function rest(queue) {
  queue.classList.add("resting");
  setTimeout(() => queue.classList.remove("resting"), REST_MS);
}

/** @param {HTMLElement} queue @returns {Promise<never>} */
async function keepLive(queue) {
  for (rest(queue); ; ) {
    await new Promise((resolve) => setTimeout(resolve, 500));
    const online = await refresh(queue).then(() => true, () => false);
    document.getElementById("offline")?.toggleAttribute("hidden", online);
  }
}

// Storage, unlike a cookie, belongs to one port. It lets a chat's link find the session.
const folder = localStorage.getItem("folder");
if ("signedIn" in document.body.dataset) localStorage.setItem("folder", new URL(".", location.href).pathname);
else if ("resume" in document.body.dataset && folder) location.replace(folder);

const queue = document.getElementById("queue");
if (queue) keepLive(queue);
