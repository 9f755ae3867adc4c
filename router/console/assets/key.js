// Keeps the API key for as long as the tab lives, and asks for one.

import { byId } from "./dom.js";

const storageName = "tagshard-key";
const dialog = byId("key-dialog");
const input = byId("key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(storageName) ?? "";

export function setKey(key) {
  sessionStorage.setItem(storageName, key);
  dispatchEvent(new Event("keychange"));
}

/** Resolves to whether a key was entered. Callers that ask at the same time share one prompt. */
export function askForKey(problem = "") {
  asking ??= new Promise((resolve) => {
    byId("key-problem").textContent = problem;
    dialog.returnValue = "";
    dialog.onclose = () => {
      asking = null;
      input.value = "";
      resolve(dialog.returnValue === "entered");
    };
    dialog.showModal();
  });
  return asking;
}

byId("key-cancel").addEventListener("click", () => dialog.close());
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey(input.value.trim());
  dialog.close("entered");
});
