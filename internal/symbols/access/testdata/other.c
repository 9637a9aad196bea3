__thread int imported = 2;
