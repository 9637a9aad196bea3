__thread char overridden[64] = {7};
