const query = new URLSearchParams(location.search);
const standsIn = location.pathname !== '/login';

document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
document.getElementById('refused').hidden = !query.has('failed');
document.forms[0].elements.next.value = standsIn ? location.pathname + location.search : query.get('next') ?? '';

// A link from another site carries no cookie, so someone who is signed in can land here.
if (standsIn && (await fetch('/api/v1/whoami')).ok) location.replace(location.pathname + location.search);
