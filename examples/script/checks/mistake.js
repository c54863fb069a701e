const type = context.headers.type;
return { healthy: type === "text/html" };
