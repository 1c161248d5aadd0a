// An element with an id and `data-follow` is fetched again from that address, until its new form has none.
setTimeout(async function follow() {
  const followed = [...document.querySelectorAll("[data-follow]")];
  if (!followed.length) return;
  try {
    if (!document.hidden) {
      const answer = await fetch(followed[0].dataset.follow, { headers: { "X-Refresh": "1" } }); // no sign of a person
      if (answer.redirected) return location.reload(); // the session has ended
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      for (const old of followed) {
        const fresh = page.getElementById(old.id);
        if (fresh && !fresh.isEqualNode(old) && old.isConnected) old.replaceWith(fresh);
      }
    }
  } catch {
    // The service is away for now.
  }
  setTimeout(follow, 2000);
}, 1000);
