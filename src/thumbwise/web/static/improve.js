// Follows a running job, through a restart of the server too, and shows the page anew at its end.
import { request } from "/static/app.js";

const box = document.getElementById("progress");
const connection = document.getElementById("connection");

let shown;
while (box.querySelector("[data-state=running]")) {
  await new Promise((wake) => setTimeout(wake, 1000));
  try {
    const response = await request(box.dataset.url, { signal: AbortSignal.timeout(20000) });
    const part = await response.text();
    if (part !== shown) box.innerHTML = shown = part;
    connection.textContent = "";
  } catch (error) {
    const refused = error.status >= 400 && error.status < 500;
    const message = refused ? error.message : "The server cannot be reached. Trying again…";
    if (connection.textContent !== message) connection.textContent = message;
  }
}
// A reload would send a refused form again.
location.replace("/improve");
