def regrown(grass):
    return grass + 0.1 * grass * (1 - grass / 30)
