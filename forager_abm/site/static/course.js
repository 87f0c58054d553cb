// Puts the app in every page's sidebar, and has the browser keep the site for use offline.
{
  const site = new URL("..", document.currentScript.src);
  addEventListener("load", () => {
    const link = { href: new URL("app/", site), className: "open-the-app", text: "Open the app" };
    document.querySelector(".sidebar-brand").after(Object.assign(document.createElement("a"), link));
    navigator.serviceWorker?.register(new URL("offline.js", site)).catch(() => {});
  });
}
