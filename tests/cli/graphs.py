def task(name, *args, **more):
    return {"name": name, "kernel": "k", "args": list(args), **more}
